/** `resource` is written as for `kubectl auth can-i`: `jobs.batch`, `pods/eviction`, `/metrics`. No namespace means all. */
export interface Right {
  verb: string;
  resource: string;
  namespace?: string;
  name?: string;
}

/** What one part of the work needs, and the value of the chart that grants it. */
export interface Need {
  purpose: string;
  rights: Right[];
  grant: string;
  /** The kubeconfig context, if it is another cluster's than the plan's. */
  context?: string;
  /** For a need that the work may not have, or can do without: the remedy of its warning. */
  ifOptional?: string;
}

export function rights(verbs: string, resources: string, namespace?: string): Right[] {
  return resources.split(' ').flatMap((resource) => verbs.split(' ').map((verb) => ({ verb, resource, namespace })));
}
