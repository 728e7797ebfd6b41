# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Commands and options come from planestat's own help. Anything else completes as a file.
_planestat() {
	local typed=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} words

	case $COMP_CWORD,${COMP_WORDS[COMP_CWORD - 1]},$typed in
	*,--style,*) words="nagios slurm nhc npd" ;;
	*,--format,*) words="markdown html" ;;
	*,--disable,*) words="module packets owners verbs" ;;
	*,--device,* | *,-d,*) words=$(ls /sys/class/infiniband 2>/dev/null) ;;
	*,-*)
		[[ $command != map ]] || command+=" ${COMP_WORDS[2]}"
		[[ $command != -* ]] || command=status
		words=$("$1" "$command" --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z0-9-]+).*/\2/p')
		;;
	1,*) words=$("$1" --help | sed -nE 's/^  ([a-z]+).*/\1/p' | uniq) ;;
	2,map,*) words=$("$1" --help | sed -nE 's/^  map ([a-z]+).*/\1/p') ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$typed")
}

complete -o default -F _planestat planestat
