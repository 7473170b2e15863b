#!/bin/sh
# Cargo starts rustdoc through this, once for the doc tests of each package.

case " $* " in *" --test "*) ;; *) exec "$HARNESS_RUSTDOC" "$@" ;; esac
. "$HARNESS_SCRATCH/plan"
manifest=$(realpath -ms --relative-to="$HARNESS_ROOT" "$CARGO_MANIFEST_DIR/Cargo.toml")
is_wanted "$manifest (doc tests)" || exit 0

# Cargo passes on the hook for binaries. With one, rustdoc would run all of a package's examples in a single process.
unset "$HARNESS_HOOK"
is_a_value=
for word; do
    shift
    case $is_a_value$word in
        --runtool | --runtool-arg | --test-runtool | --test-runtool-arg) is_a_value=yes ;;
        *) [ -n "$is_a_value" ] || set -- "$@" "$word"; is_a_value= ;;
    esac
done

printf '\n{harness} docs %s\t%s\n' "$manifest" "$(realpath -ms --relative-to="$HARNESS_ROOT" .)"
RUSTC_BOOTSTRAP=${RUSTC_BOOTSTRAP:-$no_crate} \
    "$HARNESS_RUSTDOC" "$@" --test-args "$libtest_flags $(doc_filters "$manifest")"
status=$?
printf '\n{harness} ended %s 0\n' $status
exit $status
