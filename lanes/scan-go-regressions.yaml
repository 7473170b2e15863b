description: Run go vet and go test. Only when something fails, report the commit that is likely to blame.
kind: transform
schedule: "0 5 * * *"
repo: [~/src/service, ~/src/library]
reversibility: R0
landing: inbox
prepare: [scripts/scan-go]
prompt: >-
  A Go repository fails its checks. In a few sentences, say what fails and which commit is the likely cause.
  Give that commit's hash, and the file and line of the failure, exactly as they appear in the evidence.
gates: [citations]
max_pending: 10
budget: {time: 30m, command_time: 20m}
env: {PATH: "/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin", GOMODCACHE: ~/go/pkg/mod}
# The sandbox has no network. For modules with dependencies, run `go mod download` in each, and add:
# mounts: [~/go/pkg/mod]
