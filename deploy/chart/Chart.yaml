apiVersion: v2
name: tidegate
description: Tidegate's worker and chatops. Temporal is not included.
type: application
version: 0.3.0
appVersion: 0.3.0
