import { execFileSync } from 'node:child_process';

/** Tests run the built CLI and the scripts that it spawns, so the build has to match the source. */
export default function setUp() {
  execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' });
}
