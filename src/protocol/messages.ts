// The names of the plan workflow's signals, queries and memo fields, beside the verbs in controls.ts.

/** Takes `{document, by, requestId}`. */
export const EDIT_SIGNAL = 'edit';
/** Has the plan judge its gate again, after `suspend --all` or `resume --all`. */
export const WAKE_SIGNAL = 'wake';
export const REPORT_SIGNAL = 'unitReport';

export const STATUS_QUERY = 'status';
export const RECEIPT_QUERY = 'receipt';
export const PERMIT_QUERY = 'permit';
export const ROSTER_QUERY = 'roster';
export const FOLLOWED_QUERY = 'followed';

export interface EditPayload {
  document: unknown;
  by?: string;
  message?: string;
  requestId?: string;
}
