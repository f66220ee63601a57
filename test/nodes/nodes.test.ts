// Node scenarios. They share the servers of stack.ts, and each file also runs by itself.
import './whole-cluster.scenarios.js';
import './upgrades.scenarios.js';
import './reports.scenarios.js';
import './drains.scenarios.js';
import './deletions.scenarios.js';
import './client.scenarios.js';
import './selectors.scenarios.js';
import './api-outage.scenarios.js';
