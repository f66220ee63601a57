// Following scenarios. They share the servers of stack.ts, and each file also runs by itself.
import './drift.scenarios.js';
import './releases.scenarios.js';
import './nodes.scenarios.js';
