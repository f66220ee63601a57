// Replaced nodes, steps that run once, and silences. Their scenarios keep to their own pools, and share one cluster.
import './crashes.scenarios.js';
import './replace.scenarios.js';
import './run.scenarios.js';
import './silences.scenarios.js';
