import { useStack } from '../support/tidegate.js';

export const stack = useStack();
