#!/bin/sh
# Cargo starts rustdoc through this, once for the doc tests of each package.

case " $* " in *" --test "*) ;; *) exec "$HARNESS_RUSTDOC" "$@" ;; esac
. "$HARNESS_SCRATCH/plan"
manifest=$(realpath -ms --relative-to="$HARNESS_ROOT" "$CARGO_MANIFEST_DIR/Cargo.toml")
is_wanted "$manifest (doc tests)" || exit 0

printf '\n{harness} docs %s\t%s\n' "$manifest" "$(realpath -ms --relative-to="$HARNESS_ROOT" .)"
HARNESS_IN_DOCS=1 RUSTC_BOOTSTRAP=${RUSTC_BOOTSTRAP:-$no_crate} \
    "$HARNESS_RUSTDOC" "$@" --test-args "$libtest_flags $(doc_filters "$manifest")"
status=$?
printf '\n{harness} ended %s 0\n' $status
exit $status
