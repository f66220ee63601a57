// Scenarios of hops through Git. They share the servers of ../releases/stack.ts, and each file also runs by itself.
import './flux.scenarios.js';
import './interference.scenarios.js';
