// Wraps Jest's own test runner, to say when each test starts and ends. The project's set-up files stay as they are.

const { createRequire } = require('node:module');
const TestFile = require('./events.cjs');

const resolveFrom = (start, names) => names.reduce((from, name) => createRequire(from).resolve(name), start);
const fromJest = createRequire(resolveFrom(`${process.env.HARNESS_PACKAGE}/`, ['jest', 'jest-cli', 'jest-config']));

const titles = (node) => (node.parent ? [...titles(node.parent), node.name] : []);
const titleOf = (test) => titles(test).filter(Boolean).join(' ');
const testsIn = (node) => (node.children ? node.children.flatMap(testsIn) : [node]);

function followCircus(file, environment) {
  const theirs = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    if (event.name === 'run_start') {
      for (const test of testsIn(state.rootDescribeBlock)) if (file.isLeftOut(titleOf(test))) test.mode = 'skip';
    }
    if (event.name === 'test_start') file.start(titleOf(event.test));
    if (['test_done', 'test_skip', 'test_todo'].includes(event.name)) file.pause(titleOf(event.test));
    return theirs?.(event, state);
  };
}

// Jasmine is set up only just before the test file is loaded.
function followJasmine(file, environment, runtime, path) {
  const load = runtime.requireModule.bind(runtime);
  runtime.requireModule = (from, name, ...rest) => {
    if (from === path && name === undefined) {
      const jasmine = environment.global.jasmine.getEnv();
      const theirs = jasmine.specFilter;
      jasmine.specFilter = (spec) => theirs(spec) && !file.isLeftOut(spec.getFullName().trim());
      jasmine.addReporter({
        specStarted: ({ fullName }) => file.start(fullName.trim()),
        specDone: ({ fullName }) => file.pause(fullName.trim()),
      });
    }
    return load(from, name, ...rest);
  };
}

// Jasmine is the default before Jest 27.
const usesJasmine = parseInt(fromJest('jest-config/package.json').version) < 27;
const [runner, follow] = usesJasmine ? ['jest-jasmine2', followJasmine] : ['jest-circus/runner', followCircus];
const run = fromJest(runner);

module.exports = (globalConfig, config, environment, runtime, path, ...rest) => {
  const file = new TestFile(path, config.id ?? config.name);
  follow(file, environment, runtime, path);
  file.start();
  return (run.default ?? run)(globalConfig, config, environment, runtime, path, ...rest);
};
