image: {tag: 2026.3.0}
