/** For all the files of a document together. */
export const MAX_BYTES = 64 * 2 ** 20
export const TOO_LARGE = 'The document is larger than 64 MiB.'

/** Where a document is, and how to get the files that it refers to. */
export interface DocumentFiles {
  /** A `file:` or a web address. */
  readonly location: URL
  /** Gives nothing for a file that is not there. Rejects if that cannot be told now. */
  read(url: URL): Promise<Buffer | undefined>
}

export interface LoadableFiles extends DocumentFiles {
  /** The bytes of the file at `location`. */
  readFirst(): Promise<Buffer>
}
