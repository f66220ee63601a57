import type { EksTarget } from '../providers.js';
import { type Field, matching, wholeNumber } from './fields.js';
import { block } from './structure.js';

const name = matching('name', /^[\da-z][-\w]{0,99}$/i, 'Use up to 100 letters, digits, "-" and "_".');

const keys = {
  cluster: name.describe("The EKS cluster's name."),
  region: matching('region', /^[a-z]{2,4}(-[a-z]+)+-\d+$/, 'Write it as eu-west-1.').describe('Its AWS region.'),
};

export const eksCluster: Field<EksTarget> = block(keys).transform((written) => ({ kind: 'eks', ...written }));

export const eksNodeGroup: Field<EksTarget> = block({
  ...keys,
  nodeGroup: name.describe("The managed node group's name."),
  launchTemplateVersion: wholeNumber(1, 1_000_000)
    .optional()
    .describe('The launch template version to roll to, which a group with a custom AMI needs.'),
}).transform((written) => ({ kind: 'eks', ...written }));
