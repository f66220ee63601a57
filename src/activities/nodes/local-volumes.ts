import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import type { Api } from '../../adapters/kubernetes/api.js';
import { VOLUME_CLAIMS, VOLUMES } from '../../adapters/kubernetes/resources.js';
import type { Accepted } from '../../plan/model.js';
import { pinsTo } from '../../rules/drain/placement.js';
import type { Hazard } from '../../rules/hazard.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { lossOfVolume } from '../../rules/nodes/local-volumes.js';
import { nodeTermsOf } from '../health/constraints.js';

const UNCHECKED =
  "Local volumes were not checked, since persistentvolumes cannot be listed. Grant that to the worker's account.";

/** The bound volumes that would go with these machines, mounted or not. */
export async function localVolumeHazards(
  api: Api,
  nodes: readonly NodeFacts[],
  accept: Accepted | undefined,
): Promise<Hazard[]> {
  const volumes = nodes.length === 0 ? [] : await api.list(VOLUMES).catch(tolerate(403));
  if (!volumes) return [{ kind: 'unchecked', message: UNCHECKED, blocks: false }];
  const hazards = [];
  for (const { spec: { nodeAffinity, claimRef } = {}, status } of volumes) {
    if (!nodeAffinity?.required || status?.phase !== 'Bound') continue;
    const terms = nodeTermsOf(nodeAffinity.required);
    const node = nodes.find((each) => pinsTo(terms, each));
    const { namespace = '', name = '' } = claimRef ?? {};
    if (node && !(await isEphemeral(api, { namespace, name })))
      hazards.push(lossOfVolume(`${namespace}/${name}`, node.name, accept));
  }
  return hazards;
}

/** An ephemeral volume is deleted with its pod in any case. */
async function isEphemeral(api: Api, address: { namespace: string; name: string }): Promise<boolean> {
  const claim = await api.get(VOLUME_CLAIMS, address).catch(tolerate(403));
  return claim?.metadata?.ownerReferences?.some(({ kind, controller }) => kind === 'Pod' && controller) ?? false;
}
