// Node steps from end to end. The scenarios are in the files beside this one, and share its servers.
import { afterAll, describe } from '@jest/globals';
import { useStack } from '../support/tidegate.js';
import { WebServers } from '../support/web-server.js';
import { clientOnARealServer } from './client.js';
import { deletedNodes } from './deletions.js';
import { drainsAndHealth, wholeCluster } from './drains.js';
import { reportedBudgetFailures, reportedFailures } from './reports.js';
import { apiOutage, ordersAndUpgrades, wideRollout } from './upgrades.js';

const stack = useStack();
const servers = new WebServers();
afterAll(() => servers.stop());

describe('with the cluster to itself', () => {
  wholeCluster(stack);
  reportedBudgetFailures(stack);
  wideRollout(stack);
});

describe('side by side', () => {
  ordersAndUpgrades(stack);
  reportedFailures(stack, servers);
  drainsAndHealth(stack);
  deletedNodes(stack);
  clientOnARealServer(stack);
});

describe('last', () => {
  apiOutage(stack);
});
