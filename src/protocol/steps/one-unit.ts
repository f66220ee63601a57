import type { ControlPlaneStep, NodePoolStep, RunStep, WaitStep } from '../../plan/model.js';
import type { Pin } from '../units.js';

export type OneUnitStep = ControlPlaneStep | NodePoolStep | RunStep | WaitStep;

export interface OneUnitPin extends Pin {
  kind: OneUnitStep['kind'];
  version?: string;
  /** False once its unit is done, or if none is needed. */
  isDue: boolean;
}

export function unitNameOf(step: OneUnitStep): string {
  if (step.kind === 'controlPlane') return `control-plane/${step.controlPlane.version}`;
  return `${step.kind === 'nodePool' ? 'pool' : step.kind}/${step.name}`;
}
