import { builtinModules } from 'node:module';
import tseslint from 'typescript-eslint';

/** The folders of src/ whose values each folder may import. Types may come from anywhere but the sandbox. */
const MAY_IMPORT = {
  protocol: [],
  plan: ['protocol'],
  rules: ['plan', 'protocol'],
  adapters: ['plan', 'protocol'],
  temporal: ['protocol'],
  repository: ['adapters', 'rules', 'plan', 'protocol'],
  activities: ['repository', 'temporal', 'adapters', 'rules', 'plan', 'protocol'],
  preview: ['route', 'activities', 'adapters', 'rules', 'plan', 'protocol'],
  route: ['rules', 'plan', 'protocol'],
  workflows: ['protocol'],
  worker: ['preview', 'workflows', 'activities', 'temporal', 'adapters', 'plan', 'protocol'],
  client: ['temporal', 'protocol'],
  apply: ['client', 'temporal', 'adapters', 'rules', 'plan', 'protocol'],
  report: ['client', 'rules', 'protocol'],
  setup: ['client', 'temporal', 'adapters', 'rules', 'plan', 'protocol'],
  chat: ['client', 'adapters', 'protocol'],
  // The CLI reaches everything else with import(), so that a command loads only what it uses.
  cli: ['client', 'temporal', 'protocol'],
  sandbox: ['worker', 'adapters', 'protocol'],
};
const FREE_OF_NODE = ['protocol', 'workflows'];

/** What parts of a folder may not import at all, types included. */
const BOUNDARIES = {
  'protocol/**': ['^@temporalio/(?!common$)', 'The protocol does no I/O: see src/temporal.'],
  'workflows/plan/**': ['(^|/)steps/', 'The engine names no kind of step: extend StepDriver.'],
  'workflows/steps/*/**': ['^\\.\\./(nodes|release)/', 'A kind of step knows no other kind.'],
  'activities/release/**': ['/gitops/(argocd|flux|git)/', 'Go through Publisher or Deployer.'],
  'activities/gitops/*.ts': ['/release/', 'Publishers and deployers do not know the release activities.'],
  'activities/gitops/git/**': [
    '/release/|^\\.\\./(argocd|flux)/',
    'A publisher knows neither the release activities nor a deployer.',
  ],
  'activities/gitops/{argocd,flux}/**': [
    '(?<!rules)/release/|^\\.\\./git/',
    'A deployer knows neither the release activities nor a publisher.',
  ],
};

/** `files` is a glob under src/. Its depth is how far up an import must go to leave the folder. */
function importRule(files, boundary) {
  const [folder] = files.split('/');
  const allowed = MAY_IMPORT[folder];
  const forbidden = Object.keys(MAY_IMPORT).filter((other) => other !== folder && !allowed.includes(other));
  const patterns = forbidden.map((other) => ({
    regex: `^(\\.\\./){${files.split('/').length - 1},}${other}/`,
    allowTypeImports: other !== 'sandbox',
    message: `src/${folder} may import values only from: ${allowed.join(', ') || 'itself'}.`,
  }));
  if (FREE_OF_NODE.includes(folder)) {
    patterns.push({ regex: `^(node:|(${builtinModules.join('|')})$)`, message: 'This code runs in replay.' });
  }
  if (boundary) patterns.push({ regex: boundary[0], message: boundary[1] });
  return { files: [`src/${files}`], rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] } };
}

const BUILT_IN_ONE_PLACE = [
  'NewExpression[callee.name=/^(Workflow)?Client$/]',
  'CallExpression[callee.object.name=/^(Native)?Connection$/]',
  "CallExpression[callee.object.name='Worker'][callee.property.name='create']",
].map((selector) => ({ selector, message: 'Temporal clients and workers are built in src/temporal.' }));

const NAMES_NO_KIND = [
  'Identifier[name=/[Nn]ode|Release|^hops?$|Hop|[Cc]ordon|[Tt]aint/]',
  "MemberExpression[property.name='release']:not(CallExpression > .callee)",
  'Literal[value=/^(nodes?|release|hop)\\b/]',
  'TemplateElement[value.raw=/^(nodes?|release|hop)\\b/]',
  "BinaryExpression[left.property.name='kind'][left.object.name=/^(step|pin|pinned)$/][right.type='Literal']",
].map((selector) => ({ selector, message: 'The engine names no kind of step: extend StepDriver.' }));

const ONE_WRITER = {
  selector: "CallExpression[callee.object.name='Object'][callee.property.name='assign']",
  message: "This would bypass the state's read-only types: call the module that writes the field.",
};

export default tseslint.config(
  { ignores: ['dist', '.cache', 'coverage'] },
  tseslint.configs.recommended,
  { rules: { eqeqeq: 'error', '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeCheckedOnly],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
      complexity: ['error', 15],
      'max-depth': ['error', 3],
      'max-lines': ['error', 300],
      'max-params': ['error', 4],
    },
  },
  Object.keys(MAY_IMPORT).map((folder) => importRule(`${folder}/**`)),
  Object.entries(BOUNDARIES).map(([files, boundary]) => importRule(files, boundary)),
  { ignores: ['src/temporal/**'], rules: { 'no-restricted-syntax': ['error', ...BUILT_IN_ONE_PLACE] } },
  {
    files: ['src/workflows/plan/**'],
    rules: { 'no-restricted-syntax': ['error', ...BUILT_IN_ONE_PLACE, ...NAMES_NO_KIND, ONE_WRITER] },
  },
);
