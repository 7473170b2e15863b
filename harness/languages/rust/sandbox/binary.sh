# Cargo starts each test binary through this, with the folder and the variables that the tests expect.

. "$HARNESS_SCRATCH/plan"
unset "$HARNESS_HOOK" # A test may run cargo itself.
export RUSTDOC="$HARNESS_RUSTDOC"
binary=$1
root=$(grep -F "\"executable\":\"$binary\"" "$HARNESS_SCRATCH/artifacts" | sed -n '1s/.*"src_path":"\([^"]*\)".*/\1/p')
root=$(realpath -ms --relative-to="$HARNESS_ROOT" "${root:-$binary}")
is_wanted "$root (tests)" || exit 0

if has_own_main "$root"; then
    is_wanted "$root::main" || exit 0
    printf '\n{harness} program %s\n' "$root"
    began=$(date +%s%3N)
    "$binary"
    status=$?
    printf '\n{harness} ended %s %s\n' $status $(($(date +%s%3N) - began))
    exit $status
fi

printf '\n{harness} tests %s\n' "$root"
if ! is_whole "$root"; then
    "$binary" --list | sed -n 's/: \(test\|benchmark\)$//p' | while read -r name; do
        ! is_wanted "$root::$name" || printf '%s\n' "$name"
    done >"$HARNESS_SCRATCH/names"
    set -f
    IFS='
'
    # No test is named `-`. With no name at all, every test would run.
    set -- "$binary" --exact - $(cat "$HARNESS_SCRATCH/names")
    unset IFS
fi
RUSTC_BOOTSTRAP=${RUSTC_BOOTSTRAP:-$no_crate} "$@" $libtest_flags
status=$?
printf '\n{harness} ended %s 0\n' $status
exit $status
