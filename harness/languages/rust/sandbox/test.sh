# Builds and runs the tests. The plan and the set-up of cargo.py have been read, and "$@" selects the targets.
# A line that starts with {harness} is for events.py.

export HARNESS_SCRATCH="$scratch" HARNESS_ROOT="$PWD"
export HARNESS_RUSTDOC="${RUSTDOC-rustdoc}" RUSTDOC="$scratch/rustdoc.sh"
install "$HARNESS_RUNNER/rustdoc.sh" "$RUSTDOC" || exit
host=$(rustc -vV | sed -n 's/^host: //p' | tr a-z.- A-Z__)
export HARNESS_HOOK="CARGO_TARGET_${host}_RUNNER"
export "$HARNESS_HOOK=sh $HARNESS_RUNNER/binary.sh"
exec >>"$HARNESS_EVENTS" 2>&1

build() {
    cargo "$@" $CARGO_FLAGS --quiet --message-format=json >"$scratch/messages"
    built=$?
    grep -F '"reason":"compiler-artifact"' "$scratch/messages" >>"$scratch/artifacts"
    grep -F '"level":"error' "$scratch/messages"
    return $built
}

# The second hook serves a project that builds for another target than the host's, such as musl.
run() {
    cargo test --config "target.'cfg(all())'.runner='sh $HARNESS_RUNNER/binary.sh'" \
        "$@" $CARGO_FLAGS --no-fail-fast </dev/null || status=1
}

status=0
if build test --no-run $packages "$@"; then
    run $packages "$@"
    [ $# = 0 ] || [ -z "$wants_docs" ] || run $packages --doc
    exit $status
fi

# Cargo runs no test once any target fails to build. Those that do build still guard the code.
[ $# != 0 ] || set -- --tests --examples
: >"$scratch/artifacts"
build build --keep-going $packages "$@"
echo '{harness} unbuilt'
fields='s/.*"manifest_path":"\([^"]*\)".*"kind":\["\([^"]*\)".*"name":"\([^"]*\)".*/\2 \3 \1/p'
grep '"profile":{[^}]*"test":true' "$scratch/artifacts" | sed -n "$fields" | sort >"$scratch/tests"
grep '"doctest":true' "$scratch/artifacts" | sed -n "$fields" >"$scratch/libraries"
while read -r kind name manifest; do
    case $kind in
        bin | test | example | bench) set -- --manifest-path "$manifest" "--$kind" "$name" ;;
        *) set -- --manifest-path "$manifest" --lib ;;
    esac
    if build test --no-run "$@" </dev/null; then run "$@"; else echo '{harness} unbuilt'; fi
done <"$scratch/tests"
sort -u "$scratch/libraries" | while read -r kind name manifest; do
    [ -z "$wants_docs" ] || ! grep -qF " $manifest" "$scratch/tests" || run --manifest-path "$manifest" --doc
done
exit 1
