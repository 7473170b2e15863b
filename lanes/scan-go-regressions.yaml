description: Run go vet and go test. Only when something fails, report the commit with which each failure began.
kind: transform
schedule: "0 5 * * *"
repo: [~/src/service, ~/src/library]
reversibility: R0
landing: inbox
prepare: [scripts/scan-go]
alert: true
prompt: >-
  A Go repository fails its checks. For each failure, say in a sentence or two what fails and with which commit it
  began. Give that commit's hash, and the file and line of the failure, exactly as they appear in the evidence.
gates: [citations]
max_pending: 10
budget: {time: 30m, command_time: 20m}
env: {PATH: "/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin", GOMODCACHE: ~/go/pkg/mod}
