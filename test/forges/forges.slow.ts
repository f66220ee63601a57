import './contract.scenarios.js';
import './failures.scenarios.js';
import './gitea.scenarios.js';
import './github.scenarios.js';
import './gitlab.scenarios.js';
