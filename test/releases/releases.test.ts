// Release scenarios. They share the servers of stack.ts, and each file also runs by itself.
import './hops.scenarios.js';
import './data.scenarios.js';
import './results.scenarios.js';
