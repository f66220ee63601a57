import { builtinModules } from 'node:module';
import tseslint from 'typescript-eslint';

/** The folders of src/ whose values each folder may import. Types may come from anywhere but the sandbox. */
const MAY_IMPORT = {
  protocol: [],
  plan: ['protocol'],
  rules: ['plan', 'protocol'],
  adapters: ['plan', 'protocol'],
  activities: ['adapters', 'rules', 'plan', 'protocol'],
  workflows: ['protocol'],
  worker: ['workflows', 'activities', 'adapters', 'plan', 'protocol'],
  client: ['protocol'],
  report: ['client', 'rules', 'protocol'],
  setup: ['client', 'adapters', 'rules', 'plan', 'protocol'],
  chat: ['client', 'protocol'],
  // The CLI reaches everything else with import(), so that a command loads only what it uses.
  cli: ['client', 'protocol'],
  sandbox: ['worker', 'adapters', 'protocol'],
};
const FREE_OF_NODE = ['protocol', 'workflows'];

function importRule([folder, allowed]) {
  const forbidden = Object.keys(MAY_IMPORT).filter((other) => other !== folder && !allowed.includes(other));
  const patterns = forbidden.map((other) => ({
    regex: `^(\\.\\./)+${other}/`,
    allowTypeImports: other !== 'sandbox',
    message: `src/${folder} may import values only from: ${allowed.join(', ') || 'itself'}.`,
  }));
  if (FREE_OF_NODE.includes(folder)) {
    patterns.push({ regex: `^(node:|(${builtinModules.join('|')})$)`, message: 'This code runs in replay.' });
  }
  return {
    files: [`src/${folder}/**`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
  };
}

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
  Object.entries(MAY_IMPORT).map(importRule),
);
