// The referee's rules for the steps that have one unit: `run`, `wait`, `controlPlane` and `nodePool`.

/**
 * A `run` command starts, and a provider is asked, at most once for each attempt. Such a step shows no attempt id outside
 * Temporal, so its attempts are counted by their causes: a start of the plan, a retry, an edit of the step, and a Reset.
 */
export function* commandsOnce(events) {
  let [attempts, starts] = [[], []];
  for (const event of events) {
    const { at, type, plan, subject, program, edge, why } = event;
    if (type === 'round') [attempts, starts] = [[], []];
    if (type === 'attempt') attempts.push(event);
    // A plan that is reset is given its retries and edits again.
    if (type === 'attempt' && why === 'reset' && !subject)
      attempts.push(...attempts.filter((it) => it.plan === plan && ['retry', 'edit'].includes(it.why)));
    if (edge !== 'start' || !['run', 'provider'].includes(program)) continue;
    starts.push(event);
    const isOwn = (it) => it.plan === plan && (it.subject ?? subject) === subject;
    const [started, allowed] = [starts, attempts].map((list) =>
      list.filter(isOwn).reduce((sum, { count = 1 }) => sum + count, 0),
    );
    const message = `${plan} started the command of ${subject} ${started} times in ${allowed} attempts`;
    if (started > allowed) yield { at, rule: 'command once', message };
  }
}

/**
 * A `wait` never ends sooner than its length. It follows a `run`, so it cannot begin before that command has first ended
 * in the plan's run. An edit may change that order, and then the last such moment, or the start of the round, stands.
 */
export function* soaks(events, { soakMs }) {
  const [earliest, awaitsRun] = [new Map(), new Set()];
  let roundAt = 0;
  for (const { at, type, plan, program, edge, why } of events) {
    if (type === 'round') roundAt = at;
    if (type === 'attempt' && why === 'start') awaitsRun.add(plan);
    if (type === 'attempt' && why === 'edit') awaitsRun.delete(plan);
    if (program === 'run' && edge === 'end' && awaitsRun.delete(plan)) earliest.set(plan, at);
    if (program !== 'soaked' || edge !== 'start') continue;
    const lasted = Math.round(at - Math.max(roundAt, earliest.get(plan) ?? 0));
    if (lasted < soakMs)
      yield { at, rule: 'soak', message: `${plan} ended a wait of ${soakMs} ms within ${lasted} ms` };
  }
}
