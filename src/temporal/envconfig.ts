// This library pins an older @temporalio/common, of which it uses three functions. The build bundles them with it
// (scripts/build.js), so that users do not install a second copy of the SDK.
export { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
