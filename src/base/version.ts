import manifest from '../../package.json' with { type: 'json' }

export const TOOLCRIB_VERSION: string = manifest.version
