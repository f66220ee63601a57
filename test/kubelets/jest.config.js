import base from '../../jest.config.js';

export default {
  ...base,
  rootDir: '../..',
  testMatch: ['**/*.kubelets.ts'],
  // run.js has built and installed: the enclosure has no network.
  globalSetup: undefined,
  testTimeout: 480_000,
};
