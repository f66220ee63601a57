// Scenarios of hops that Argo CD deploys. They share the servers of fixture.ts, and each file also runs by itself.
import './shapes.scenarios.js';
import './holds.scenarios.js';
import './rights.scenarios.js';
import './pull-requests.scenarios.js';
