#!/bin/sh
# Runs a faultlab command as a Slurm job array of shards, and then as a job that merges them.
#   slurm.sh submit|shard|merge|check FOLDER SHARDS CPUS TRY FAULTLAB ARGUMENT...
# FOLDER holds this script, the logs, a mark for each finished shard, and `status`.
set -eu
role=$1 folder=$2 shards=$3 cpus=$4 try=$5
shift 5
most_tries=3

say() { printf '%s\n' "$*" | tee -a "$folder/status"; }

# In the form of sbatch's --array, with ranges.
unfinished() {
  for shard in $(seq "$shards"); do [ -e "$folder/$shard.done" ] || echo "$shard"; done |
    awk '$1 != last + 1 || NR == 1 { printf "%s%s", (NR > 1 ? end "," : ""), $1; end = "" ; last = $1; next }
         { end = "-" $1; last = $1 } END { print end }'
}

# job ROLE LOG OPTION FAULTLAB ARGUMENT... submits this script in a role, and prints the job's id.
job() {
  next=$1 log=$(printf %s "$folder" | sed 's/%/%%/g')/$2-try-$try.log option=$3
  shift 3
  # A site's default may export nothing, and the jobs need our PATH to find the same compiler.
  id=$(sbatch --parsable --export=ALL --job-name="faultlab-$next" --cpus-per-task="$cpus" --output="$log" \
    --kill-on-invalid-dep=yes "$option" "$folder/slurm.sh" "$next" "$folder" "$shards" "$cpus" "$try" "$@") || return
  echo "${id%%;*}"
}

submit() {
  array=$(job shard shard-%a --array="$(unfinished)" "$@") ||
    fail "sbatch refused the shards; run the command again where it takes jobs"
  if ! merge=$(job merge merge --dependency="afterany:$array" "$@"); then
    scancel "$array" || fail "sbatch refused the merging job; the shards are still queued as job $array"
    fail "sbatch refused the merging job, so the shards, job $array, are cancelled"
  fi
  say "try $try: the shards are job $array, and job $merge merges them"
  # A job that is killed outright cannot say so itself. This one runs only if the merge fails.
  (cpus=1 && job check check --dependency="afternotok:$merge" "$@" >/dev/null) ||
    say "try $try: sbatch refused a job to watch job $merge, so this file may not tell if that is killed"
}

fail() {
  say "failed: $1"
  exit 1
}

stopped() { fail "the merging job was cancelled, killed or out of time; see merge-try-$try.log"; }

case $role in
  submit) submit "$@" ;;
  shard)
    faultlab=$1
    shift
    "$faultlab" --shard "$SLURM_ARRAY_TASK_ID/$shards" "$@"
    : >"$folder/$SLURM_ARRAY_TASK_ID.done" ;;
  check) grep -Eq '^(failed:|done$)' "$folder/status" || stopped ;;
  merge)
    trap stopped TERM
    if [ -z "$(unfinished)" ]; then
      # A shell handles a signal at once only while it is in `wait`.
      "$@" &
      wait $! || fail "the merging job; see merge-try-$try.log"
      say done
    elif [ "$try" -lt $most_tries ]; then
      say "try $try: these shards failed, and are submitted again: $(unfinished)"
      try=$((try + 1))
      submit "$@"
    else
      fail "shards $(unfinished), $most_tries times; see their logs"
    fi ;;
esac
