import { execa } from 'execa';
import { createHash } from 'node:crypto';
import { cp, mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Writes `folder`/images.tar, as `docker save` would. Its images share one layer: busybox and the scripts in image/. */
export async function buildImages(folder: string, busybox: string, version: string) {
  const images = {
    'localhost/pause:1': { Entrypoint: ['sleep', 'inf'] },
    'localhost/server:1': { Entrypoint: ['serve'] },
    [`localhost/kubelet-upgrade:${version}`]: { Entrypoint: ['upgrade'], Env: ['PATH=/bin', `IMAGE_TAG=${version}`] },
  };
  const bin = join(folder, 'layer', 'bin');
  await mkdir(bin, { recursive: true });
  await cp(fileURLToPath(new URL('image', import.meta.url)), bin, { recursive: true });
  await cp(busybox, join(bin, 'busybox'));
  const { stdout: applets } = await execa(busybox, ['--list'], { lines: true });
  for (const applet of applets) if (applet !== 'busybox') await symlink('busybox', join(bin, applet));
  await execa('tar', ['-cf', 'layer.tar', '--mode=755', '-C', 'layer', 'bin'], { cwd: folder });

  const digest = createHash('sha256').update(await readFile(join(folder, 'layer.tar')));
  const rootfs = { type: 'layers', diff_ids: [`sha256:${digest.digest('hex')}`] };
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  const files = {};
  const manifest = Object.entries(images).map(([tag, config], index) => {
    files[`${index}.json`] = { os: 'linux', architecture, rootfs, config: { Env: ['PATH=/bin'], ...config } };
    return { Config: `${index}.json`, RepoTags: [tag], Layers: ['layer.tar'] };
  });
  files['manifest.json'] = manifest;
  for (const [name, json] of Object.entries(files)) await writeFile(join(folder, name), JSON.stringify(json));
  await execa('tar', ['-cf', 'images.tar', 'layer.tar', ...Object.keys(files)], { cwd: folder });
}
