# The worker and chatops. See docs/deploying.md.
# Debian and not Alpine, because Temporal's native core needs glibc.
FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN node scripts/build.js && npm prune --omit=dev --ignore-scripts
# The helm and kustomize that the tests run, from their makers and checked against their checksums.
RUN node --input-type=module --eval "import { copyFileSync } from 'node:fs'; \
  import { pinnedProgram } from './dist/adapters/programs/index.js'; \
  for (const name of ['helm', 'kustomize']) copyFileSync(await pinnedProgram(name), name);"

FROM node:24-bookworm-slim
# git and ssh serve hops through Git. tini reaps the processes that outlive their parents.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner 1000 --group 1000 /var/lib/tidegate \
  && ln -s /app/dist/cli/main.js /usr/local/bin/tidegate
COPY --from=build /app/helm /usr/local/bin/helm
COPY --from=build /app/kustomize /usr/local/bin/kustomize
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/catalog /app/catalog
COPY --from=build /app/dist /app/dist
ENV HOME=/var/lib/tidegate TIDEGATE_HOME=/var/lib/tidegate
WORKDIR /var/lib/tidegate
USER 1000:1000
ENTRYPOINT ["tini", "--", "tidegate"]
CMD ["worker"]
