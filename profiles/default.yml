# For building and testing JavaScript, Python, C and C++. docs/deployment.md describes the fields.
extends: review
apt:
  - g++
  - gcc
  - libc6-dev
  - make
  - pkgconf
  - python-is-python3
  - python3
  - python3-dev
  - python3-matplotlib
  - python3-pip
  - python3-setuptools
  - python3-venv
npm:
  - pnpm@12.30.1
  - yarn@1.22.22
holds:
  - cc --version
  - c++ --version
  - make --version
  - python --version
  - python3 -c "import matplotlib"
  - python3-config --includes
  - pip --version
  - node-gyp --version
  - pnpm --version
  - yarn --version
  - osv-scanner --version
lacks: [go, rustc, cargo]
