/** What a plan may not exceed. Temporal stores the plan several times in a run, and refuses large payloads. */
export const LIMITS = {
  fileBytes: 1024 * 1024,
  planBytes: 256 * 1024,
  steps: 200,
  nesting: 64,
  aliases: 1000,
  /** Of one YAML text, with its aliases expanded. */
  yamlValues: 50_000,
  waves: 20,
  /** In all waves together. */
  clusters: 500,
  labels: 32,
  annotationLength: 256,
  windows: 50,
  freezes: 100,
  calendars: 10,
  /** Of one calendar: its size, its events, and the freezes that it may make in the years that are looked ahead. */
  calendarBytes: 5 * 1024 * 1024,
  calendarEvents: 20_000,
  calendarFreezes: 5000,
  calendarYears: 3,
  checks: 50,
  hooks: 20,
  silences: 10,
  matchers: 20,
  listEntries: 500,
  textLength: 32_768,
  concurrency: 500,
  /** Of a repository that is imported or built: its YAML files, the size of one and of all, and its files of any kind. */
  repositoryFiles: 20_000,
  repositoryFileBytes: 8 * 1024 * 1024,
  repositoryBytes: 256 * 1024 * 1024,
  repositoryPaths: 500_000,
  /** Of one cluster: its Flux Kustomizations, and how deep they, or kustomize's bases, may be nested. */
  kustomizations: 2000,
  kustomizationDepth: 20,
  buildSeconds: 60,
  errorsShown: 100,
} as const;

export function formatSize(bytes: number): string {
  return bytes % 2 ** 20 === 0 ? `${bytes / 2 ** 20} MiB` : `${Math.ceil(bytes / 1024)} KiB`;
}
