// Scenarios of hops through Git. They share the servers of fixture.ts, and each file also runs by itself.
import './artifacts.scenarios.js';
import './failures.scenarios.js';
import './flux.scenarios.js';
import './interference.scenarios.js';
import './sharing.scenarios.js';
import './pull-requests.scenarios.js';
import './rights.scenarios.js';
