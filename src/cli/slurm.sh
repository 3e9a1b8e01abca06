#!/bin/sh
# Runs a faultlab command as a Slurm job array of shards, and then as a job that merges them.
#   slurm.sh submit|shard|merge FOLDER SHARDS CPUS TRY FAULTLAB ARGUMENT...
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

submit() {
  logs=$(printf %s "$folder" | sed 's/%/%%/g')
  array=$(sbatch --parsable --job-name=faultlab-shard --cpus-per-task="$cpus" --array="$(unfinished)" \
    --output="$logs/shard-%a-try-$try.log" "$folder/slurm.sh" shard "$folder" "$shards" "$cpus" "$try" "$@") || return
  merge=$(sbatch --parsable --job-name=faultlab-merge --cpus-per-task="$cpus" --dependency="afterany:${array%%;*}" \
    --output="$logs/merge-try-$try.log" "$folder/slurm.sh" merge "$folder" "$shards" "$cpus" "$try" "$@") || return
  say "try $try: the shards are job $array, and job $merge merges them"
}

fail() {
  say "failed: $1"
  exit 1
}

case $role in
  submit) submit "$@" ;;
  shard)
    faultlab=$1
    shift
    "$faultlab" --shard "$SLURM_ARRAY_TASK_ID/$shards" "$@"
    : >"$folder/$SLURM_ARRAY_TASK_ID.done" ;;
  merge)
    if [ -z "$(unfinished)" ]; then
      "$@" || fail "the merging job; see merge-try-$try.log"
      say done
    elif [ "$try" -lt $most_tries ]; then
      say "try $try: these shards failed, and are submitted again: $(unfinished)"
      try=$((try + 1))
      submit "$@" || fail "sbatch refused a job from this node; run the command again"
    else
      fail "shards $(unfinished), $most_tries times; see their logs"
    fi ;;
esac
