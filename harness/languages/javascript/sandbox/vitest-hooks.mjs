// A set-up file that says when each test starts and ends. It is copied into the project.

import { createRequire } from 'node:module';
import { afterAll, beforeEach, expect, inject } from 'vitest';

const { folder, project } = inject('harness');
const TestFile = createRequire(`${folder}/`)('./events.cjs');
// Vitest 1 and 2.0 set `testPath` only once a test has begun.
const file = new TestFile(expect.getState().testPath ?? globalThis.__vitest_worker__.filepath, project);
const titles = (task) => (task && !task.filepath ? [...titles(task.suite), task.name] : []);

if (!file.isWanted) throw new Error('It is left out of this run.');
file.start();
beforeEach(({ task, skip, onTestFinished }) => {
  const title = titles(task).filter(Boolean).join(' ');
  if (file.isLeftOut(title)) skip();
  file.start(title);
  onTestFinished(() => file.pause(title));
});
afterAll(() => file.pause());
