// What `preview` and a run foresee, and the keys that get a chart through. Each file also runs by itself.
import './reproduce.scenarios.js';
import './refusals.scenarios.js';
import './admission.scenarios.js';
import './crds.scenarios.js';
import './values.scenarios.js';
import './support.scenarios.js';
import './hooks.scenarios.js';
import './waits.scenarios.js';
import './reuse.scenarios.js';
import './approval.scenarios.js';
