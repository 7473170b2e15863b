// Reports each file as it ends, and adds the hooks to every project's own set-up files.

import TestFile from './events.cjs';

const STATUSES = { pass: 'passed', fail: 'failed', todo: 'set_aside' };
const textOf = (errors = []) => errors.map((error) => error.stack || error.message || String(error)).join('\n');

function report(file, task, titles) {
  const { state = task.mode, errors, duration } = task.result ?? {};
  if (!task.tasks) {
    const status = task.mode === 'todo' ? 'set_aside' : (STATUSES[state] ?? 'skipped');
    file.report(titles.filter(Boolean).join(' '), status, textOf(errors), duration);
    return;
  }
  for (const inner of task.tasks) report(file, inner, [...titles, inner.name]);
  if (errors?.length) file.report(undefined, 'failed', textOf(errors));
}

export default class {
  #vitest;
  #reported = new Set();

  onInit(vitest) {
    this.#vitest = vitest;
    for (const project of vitest.projects) {
      project.config.setupFiles.unshift(`${process.env.HARNESS_PACKAGE}/.harness-vitest-hooks.mjs`);
      project.provide('harness', { folder: process.env.HARNESS_RUNNER, project: project.config.name ?? '' });
    }
  }

  onTaskUpdate(updates) {
    for (const [id, result] of updates) {
      const task = this.#vitest.state.idMap.get(id);
      if (task?.filepath && ['pass', 'fail', 'skip'].includes(result?.state)) this.#reportFile(task);
    }
  }

  // Vitest 3 calls both of these, later ones only the first, and earlier ones only the second.
  onTestRunEnd() {
    this.#vitest.state.getFiles().forEach((task) => this.#reportFile(task));
    for (const error of this.#vitest.state.getUnhandledErrors()) {
      if (this.#isNew(error)) {
        const title = `unhandled ${error.name}: ${String(error.message).split('\n')[0]}`;
        new TestFile(error.VITEST_TEST_PATH).report(title, 'failed', textOf([error]), 0, { is_stand_in: true });
      }
    }
  }

  onFinished() {
    this.onTestRunEnd();
  }

  #reportFile(task) {
    const file = new TestFile(task.filepath, task.projectName ?? '');
    if (!this.#isNew(task.id)) return;
    if (file.isWanted) report(file, task, []);
    file.end({ isFinished: true });
  }

  #isNew(key) {
    return !this.#reported.has(key) && this.#reported.add(key);
  }
}
