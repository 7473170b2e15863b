// Wraps Jest's own test runner, to say when each test starts and ends. The project's set-up files stay as they are.

const { createRequire } = require('node:module');
const TestFile = require('./events.cjs');

const resolveFrom = (start, names) => names.reduce((from, name) => createRequire(from).resolve(name), start);
const circus = require(
  resolveFrom(`${process.env.HARNESS_PACKAGE}/`, ['jest', 'jest-cli', 'jest-config', 'jest-circus/runner']),
);

const titles = (node) => (node.parent ? [...titles(node.parent), node.name] : []);
const titleOf = (test) => titles(test).filter(Boolean).join(' ');
const testsIn = (node) => (node.children ? node.children.flatMap(testsIn) : [node]);

module.exports = (globalConfig, config, environment, runtime, path, ...rest) => {
  const file = new TestFile(path, config.id ?? config.name);
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    if (event.name === 'run_start') {
      for (const test of testsIn(state.rootDescribeBlock)) if (file.isLeftOut(titleOf(test))) test.mode = 'skip';
    }
    if (event.name === 'test_start') file.start(titleOf(event.test));
    if (['test_done', 'test_skip', 'test_todo'].includes(event.name)) file.pause(titleOf(event.test));
    return theirs?.(event, state);
  };
  file.start();
  return (circus.default ?? circus)(globalConfig, config, environment, runtime, path, ...rest);
};
