apiVersion: v2
name: gears
version: 1.0.0
