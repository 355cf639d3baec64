#!/bin/sh
# A stand-in for a Vidyano app, run by busybox's httpd. Each note is a file, kept as JSON spells it.
request=$(head -c "$CONTENT_LENGTH")
cd /srv/notes || exit

field() { printf %s "$request" | sed -En 's/.*"'"$1"'":"(([^"\\]|\\.)*)".*/\1/p'; }
reply() { printf 'Content-Type: application/json\r\n\r\n{"authToken":"demo-token",%s}' "$1"; exit; }

rows() {
    items='' count=0 sought=$(field textSearch)
    for id in *; do
        [ -z "$sought" ] || grep -qiF -e "$sought" "$id" || continue
        items="$items${items:+,}"'{"id":"'$id'","values":[{"key":"Text","value":"'$(cat "$id")'"}]}'
        count=$((count + 1))
    done
    printf '"result":{"totalItems":%s,"items":[%s]}' "$count" "$items"
}

note() {
    printf '"result":{"id":"Note","type":"Note","objectId":"%s","attributes":[
        {"id":"Text","name":"Text","type":"String","value":"%s"}]}' "$1" "$(cat "$1")"
}

if [ "$PATH_INFO" = /GetApplication ]; then
    [ "$(field userName)/$(field password)" = ada/lantern ] && reply '"application":{}'
    reply '"exception":"Wrong name or password."'
fi
[ "$(field authToken)" = demo-token ] || reply '"exception":"Session expired"'

id=$(field objectId | tr -cd 0-9)
case $PATH_INFO/$(field action) in
/GetQuery/) reply '"query":{"name":"Notes","canRead":true,"persistentObject":{"id":"Note"},
    "columns":[{"name":"Text","type":"String"}],'"$(rows)}" ;;
/ExecuteQuery/) reply "$(rows)" ;;
/GetPersistentObject/) [ -f "$id" ] && reply "$(note "$id")" ;;
/ExecuteAction/PersistentObject.Save) [ -f "$id" ] && field value >"$id" && reply "$(note "$id")" ;;
esac
reply '"exception":"There is no such thing."'
