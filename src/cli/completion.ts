import type { Command, Option } from 'commander';

export type Shell = 'bash' | 'zsh' | 'fish';

/** What may follow the words of one command. */
interface Place {
  path: string[];
  /** Its subcommands, or the choices of its argument. */
  words: string[];
  options: Option[];
}

const ZSH_PRELUDE = `(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
autoload -Uz bashcompinit && bashcompinit`;

/** The script holds the whole grammar, so that pressing Tab starts no process. */
export function completionScript(program: Command, shell: Shell): string {
  const places = placesUnder(program, []);
  if (shell === 'fish') return fishScript(places);
  return shell === 'zsh' ? `${ZSH_PRELUDE}\n${bashScript(places)}` : bashScript(places);
}

function placesUnder(command: Command, path: string[]): Place[] {
  const help = command.createHelp();
  const names = help.visibleCommands(command).map((child) => child.name());
  const words = [...names, ...command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? [])];
  const options = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
  return [
    { path, words, options },
    ...command.commands.flatMap((child) => placesUnder(child, [...path, child.name()])),
  ];
}

function flagsOf({ short, long }: Option): string[] {
  return [short, long].flatMap((flag) => flag ?? []);
}

function bashScript(places: Place[]): string {
  const key = (path: string[]): string => path.map((word) => `/${word}`).join('');
  const valueCases = places.flatMap(({ path, options }) =>
    options
      .filter(({ required }) => required)
      .map((option) => {
        const patterns = flagsOf(option).map((flag) => `'${key(path)} ${flag}'`);
        return `    ${patterns.join(' | ')}) offers='${option.argChoices?.join(' ') ?? ''}' ;;`;
      }),
  );
  const placeCases = places.map(
    ({ path, words, options }) =>
      `    '${key(path)}') offers='${words.join(' ')}' flags='${options.flatMap(({ long }) => long ?? []).join(' ')}' ;;`,
  );
  return `_tidegate() {
  local current="\${COMP_WORDS[COMP_CWORD]}" place='' offers='' flags='' i
  for ((i = 1; i < COMP_CWORD; i++)); do
    case "$place/\${COMP_WORDS[i]}" in
      ${places.flatMap(({ path }) => key(path) || []).join(' | ')}) place="$place/\${COMP_WORDS[i]}" ;;
    esac
  done
  case "$place" in
${placeCases.join('\n')}
  esac
  case "$place \${COMP_WORDS[COMP_CWORD-1]}" in
${valueCases.join('\n')}
  esac
  [[ $current == -* ]] && offers=$flags
  COMPREPLY=($(compgen -W "$offers" -- "$current"))
}
complete -o default -F _tidegate tidegate`;
}

function fishScript(places: Place[]): string {
  return places
    .flatMap(({ path, words, options }) => {
      const seen = path.map((word) => `__fish_seen_subcommand_from ${word}`);
      const unchosen = words.length > 0 ? [`not __fish_seen_subcommand_from ${words.join(' ')}`] : [];
      const here = `complete -c tidegate -n '${[...seen, ...unchosen].join('; and ')}'`;
      return [
        ...(words.length > 0 ? [`${here} -f -a '${words.join(' ')}'`] : []),
        ...options.map((option) => `${here} ${fishOption(option)}`),
      ];
    })
    .join('\n');
}

function fishOption({ short, long, required, argChoices, description }: Option): string {
  const value = argChoices ? `-x -a '${argChoices.join(' ')}'` : required && '-r';
  const flags = [short && `-s ${short.slice(1)}`, long && `-l ${long.slice(2)}`];
  return [...flags, value, `-d '${description.replace(/['\\]/g, '\\$&')}'`].filter(Boolean).join(' ');
}
