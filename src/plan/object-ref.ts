export interface ObjectRef {
  namespace: string;
  name: string;
}

/** `NAMESPACE/NAME`. */
export function keyOf({ namespace, name }: ObjectRef): string {
  return `${namespace}/${name}`;
}
