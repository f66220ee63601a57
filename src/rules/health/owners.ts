import type { ClusterView, Owner } from './facts.js';

const MAX_DEPTH = 8;

/** A workload's owner, that one's owner and so on, to the top or to the first that we may not read. */
export function ownersOf(view: ClusterView, workload: Owner): Owner[] {
  const owners: Owner[] = [];
  for (let owner = ownerOf(view, workload); owner && owners.length < MAX_DEPTH; owner = ownerOf(view, owner)) {
    const { key } = owner;
    if (key === workload.key || owners.some((each) => each.key === key)) break;
    owners.push(owner);
  }
  return owners;
}

function ownerOf(view: ClusterView, owned: Owner): Owner | undefined {
  return (owned.foreignApi ? view.foreignOwner(owned) : view.workload(owned.key))?.owner;
}
