export interface ObjectRef {
  namespace: string;
  name: string;
}
