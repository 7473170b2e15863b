# The project's top level is a workspace of examples. `harness init` makes one of your own.
name: examples
models:
  default:
    url: http://127.0.0.1:8000/v1
    model: qwen
    concurrency: 4
