import './contract.scenarios.js';
