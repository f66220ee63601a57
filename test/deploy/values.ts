export const REQUIRED = { image: { repository: 'sandbox/tidegate' }, temporal: { address: 'temporal:7233' } };

const from = [{ namespaceSelector: { matchLabels: { team: 'platform' } }, podSelector: {} }];
const egress = [{ to: [{ ipBlock: { cidr: '10.0.0.0/8' } }], ports: [{ port: 7233 }] }];
const ingress = (host) => ({ enabled: true, host, className: 'nginx', tlsSecret: 'tls', annotations: { a: 'b' } });

/** Values that turn on every part of the chart. */
export const EVERYTHING = {
  image: { ...REQUIRED.image, digest: `sha256:${'a'.repeat(64)}` },
  temporal: { ...REQUIRED.temporal, apiKeySecret: 'temporal-key', tls: { clientSecret: 'temporal-client' } },
  encryption: { keysSecret: 'keys' },
  rbac: { extraRules: [{ apiGroups: [''], resources: ['services'], verbs: ['get'] }] },
  worker: {
    policy: 'apiVersion: tidegate/v1\r\nkind: WorkerPolicy # {{ text }} & <more>\r\nspec: {}\r\n',
    env: [{ name: 'TIDEGATE_NOTIFY_SLACK', valueFrom: { secretKeyRef: { name: 'slack', key: 'url' } } }],
    envFrom: [{ secretRef: { name: 'more' } }],
    volumes: [{ name: 'files', configMap: { name: 'files', items: [{ key: 'a', path: 'a' }] } }],
    volumeMounts: [{ name: 'files', mountPath: '/files' }],
    tolerations: [{ key: 'system', operator: 'Exists' }],
    resources: { limits: { memory: '1Gi' } },
  },
  chatops: {
    enabled: true,
    secret: 'chat',
    config: { grants: [{ who: ['anyone'], verbs: ['suspend'] }] },
    plans: { winter: '---\nversion: 1.30\ncommand: [echo, "{{node}}"]\n' },
    ingress: ingress('chat.example.com'),
  },
  codecServer: {
    enabled: true,
    tokenSecret: 'token',
    origins: ['https://ui.example.com'],
    ingress: ingress('codec.example.com'),
  },
  podMonitor: { enabled: true, labels: { release: 'prometheus' } },
  prometheusRule: { enabled: true },
  networkPolicy: { enabled: true, worker: { from, egress }, chatops: { from }, codecServer: { from } },
};
