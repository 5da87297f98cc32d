apiVersion: v2
name: klaxon
description: Workers that store kube-apiserver logs in ClickHouse and name their failures
type: application
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.27.0-0"
