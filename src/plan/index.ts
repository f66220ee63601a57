export { loadPlanFile, type LoadedPlan } from './file.js';
export { InvalidDocument, type InputError } from './validation.js';
export type * from './model.js';
export { readPlan } from './read.js';
export { planJsonSchema } from './schema/document.js';
