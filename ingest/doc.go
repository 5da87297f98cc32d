// Package ingest turns Kafka partitions and log files into batches of
// messages, and sends lines to Kafka.
//
// Messages keep their order within a partition or file. Input that is damaged
// or past a limit becomes one message with Hint.Rejected set; it never stalls
// the reader. Nothing here looks at what a log line says.
package ingest
